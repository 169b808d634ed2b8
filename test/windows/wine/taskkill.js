// Stands in for `taskkill /pid PID /t /f`, as Wine's has no /t. Windows Script Host runs it.
var processes = GetObject("winmgmts:\\\\.\\root\\cimv2").ExecQuery("select * from Win32_Process")
var parents = {}
for (var each = new Enumerator(processes); !each.atEnd(); each.moveNext())
  parents[each.item().ProcessId] = each.item().ParentProcessId

var tree = [Number(WScript.Arguments(1))]
if (parents[tree[0]] === undefined) WScript.Quit(128)
for (var at = 0; at < tree.length; at++)
  for (var pid in parents) if (parents[pid] === tree[at]) tree.push(Number(pid))
var line = "C:\\windows\\system32\\taskkill.exe /f /pid " + tree.reverse().join(" /pid ")
WScript.CreateObject("WScript.Shell").Run(line, 0, true)
