' Stands in for `taskkill /pid PID /t /f`, as Wine's has no /t.
Set processes = GetObject("winmgmts:\\.\root\cimv2").ExecQuery("select * from Win32_Process")
tree = " /pid " & WScript.Arguments(1) & " "
Do
  before = tree
  For Each it In processes
    If InStr(tree, " " & it.ParentProcessId & " ") > 0 And InStr(tree, " " & it.ProcessId & " ") = 0 Then
      tree = " /pid " & it.ProcessId & tree
    End If
  Next
Loop Until tree = before
CreateObject("WScript.Shell").Run "C:\windows\system32\taskkill.exe /f" & tree, 0, True
