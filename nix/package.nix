# importNpmLock needs download addresses, which the lockfile leaves out, so this reads the lockfile itself.
{ pkgs, src }:
let
  inherit (pkgs) lib;
  lock = (lib.importJSON ../package-lock.json).packages;
  node = pkgs.nodejs_24;
  host = pkgs.stdenv.hostPlatform;
  fits = list: value: list == null || lib.elem value (lib.toList list);
  wanted = path: p: lib.hasInfix "node_modules/" path && !(p.dev or false) && !lib.hasSuffix "-musl" path
    && fits (p.os or null) (if host.isDarwin then "darwin" else "linux")
    && fits (p.cpu or null) (if host.isAarch64 then "arm64" else "x64");
  # npm picks the registry; the lockfile's hash decides whether to trust the bytes.
  tarball = path: p:
    let name = p.name or (lib.last (lib.splitString "node_modules/" path)); in
    pkgs.runCommand "${baseNameOf name}-${p.version}.tgz" {
      nativeBuildInputs = [ node pkgs.cacert ];
      impureEnvVars = lib.fetchers.proxyImpureEnvVars ++ [ "npm_config_registry" "NODE_EXTRA_CA_CERTS" ];
      outputHash = p.integrity;
      outputHashMode = "flat";
    } ''
      export HOME=$TMPDIR
      mv "$(npm pack ${name}@${p.version} --loglevel=error --no-update-notifier)" $out
    '';
  place = path: p: if p.link or false
    then "mkdir -p ${dirOf path}; ln -s $PWD/${p.resolved} ${path}"
    else "mkdir -p ${path}; tar xzf ${tarball path p} -C ${path} --strip-components=1 --no-same-permissions --delay-directory-restore";
in pkgs.stdenv.mkDerivation {
  pname = "c3";
  inherit (lib.importJSON ../package.json) version;
  inherit src;
  nativeBuildInputs = [ node pkgs.python3 ] ++ lib.optional host.isDarwin pkgs.cctools;
  buildPhase = ''
    ${lib.concatStringsSep "\n" (lib.mapAttrsToList place (lib.filterAttrs wanted lock))}
    node scripts/build.mjs
    (cd node_modules/better-sqlite3; HOME=$TMPDIR JOBS=$NIX_BUILD_CORES npm_config_nodedir=${node} npm run build-release --offline)
  '';
  installPhase = ''
    mkdir -p $out/lib/c3 $out/bin
    cp -r --parents bin dist package.json node_modules/{bindings,file-uri-to-path} \
      node_modules/better-sqlite3/{package.json,LICENSE,lib,build/Release/better_sqlite3.node} $out/lib/c3
    # Hosts run this through the profile, so an upgrade changes c3 and its Node together.
    ln -s ${node}/bin/node $out/lib/c3/bin/node
    for name in c3 c3-broker; do
      sed -i '1c#!${node}/bin/node' $out/lib/c3/bin/$name.cjs
      ln -s $out/lib/c3/bin/$name.cjs $out/bin/$name
    done
  '';
  meta.mainProgram = "c3";
}
