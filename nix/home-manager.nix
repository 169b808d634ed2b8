# The config stays outside the Nix store, because it holds the bot token: `c3 setup` writes it.
self: { config, lib, pkgs, ... }:
let
  cfg = config.services.c3;
  command = [ "${cfg.package}/bin/c3" "daemon" ];
  environment = {
    C3_SERVICE = "1";
    PATH = lib.concatStringsSep ":" (cfg.path ++ [ "${config.home.profileDirectory}/bin" "/run/current-system/sw/bin" "/usr/bin" "/bin" ]);
  } // cfg.environment;
in {
  options.services.c3 = {
    enable = lib.mkEnableOption "the c3 broker";
    package = lib.mkOption {
      type = lib.types.package;
      default = self.packages.${pkgs.stdenv.hostPlatform.system}.default;
      description = "The c3 to run.";
    };
    path = lib.mkOption {
      type = lib.types.listOf lib.types.str;
      default = [ ];
      description = "More folders for the PATH on which the broker finds agents.";
    };
    environment = lib.mkOption {
      type = lib.types.attrsOf lib.types.str;
      default = { };
      description = "More variables for the broker. They land in the Nix store, so put no keys here.";
    };
  };

  config = lib.mkIf cfg.enable {
    home.packages = [ cfg.package ];
    systemd.user.services.c3 = lib.mkIf pkgs.stdenv.hostPlatform.isLinux {
      Unit = { Description = "c3 broker"; StartLimitIntervalSec = 0; };
      Service = {
        ExecStart = lib.concatStringsSep " " command;
        Environment = lib.mapAttrsToList (name: value: builtins.toJSON "${name}=${value}") environment;
        Restart = "on-failure";
        RestartSec = "100ms";
        # The broker ends its own agents, and lets git finish a merge.
        KillMode = "process";
      };
      Install.WantedBy = [ "default.target" ];
    };
    launchd.agents.c3 = lib.mkIf pkgs.stdenv.hostPlatform.isDarwin {
      enable = true;
      config = {
        ProgramArguments = command;
        EnvironmentVariables = environment;
        RunAtLoad = true;
        KeepAlive.SuccessfulExit = false;
      };
    };
  };
}
