; Installs for one user, so it needs no administrator. tools/build.py defines VERSION, FOLDER,
; ICON, KILOBYTES and OUT.
!ifndef NSIS_WIN32_MAKENSIS
    ; Built on Linux, it is tried under a Wine that has no 32-bit half.
    Target amd64-unicode
!endif
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
; Large enough to see that the two programs hold the same code.
SetCompressorDictSize 64

!include MUI2.nsh
!include LogicLib.nsh

!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\Branchwise"
!define CLASSES "Software\Classes"

Name Branchwise
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\Branchwise"
InstallDirRegKey HKCU "${UNINSTALL}" InstallLocation
BrandingText "Branchwise ${VERSION}"
VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 ProductName Branchwise
VIAddVersionKey /LANG=0 FileDescription "Branchwise Setup"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 ProductVersion "${VERSION}"
VIAddVersionKey /LANG=0 LegalCopyright ""

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\Branchwise.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

LangString RUNNING ${LANG_ENGLISH} "Branchwise is open. Close it, and then try again."
LangString RUNNING ${LANG_SIMPCHINESE} "Branchwise 正在运行。请先将其关闭，然后重试。"
LangString PROJECT ${LANG_ENGLISH} "Branchwise project"
LangString PROJECT ${LANG_SIMPCHINESE} "Branchwise 项目"

; Only what the installer wrote, never the whole folder: a project may have been saved there.
!macro RemoveProgram
    ${Do}
        ClearErrors
        Delete "$INSTDIR\Branchwise.exe"
        Delete "$INSTDIR\branchwise-cli.exe"
        ${IfNot} ${Errors}
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "$(RUNNING)" /SD IDCANCEL IDCANCEL`
            Abort
        ${EndIf}
    ${Loop}
    ; Other programs made by PyInstaller have a folder of this name too.
    ${If} ${FileExists} "$INSTDIR\_internal\resources\icons\branchwise.svg"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${FOLDER}\*"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Branchwise.lnk" "$INSTDIR\Branchwise.exe"

    WriteRegStr HKCU "${CLASSES}\.branchwise" "" "Branchwise.Project"
    WriteRegStr HKCU "${CLASSES}\Branchwise.Project" "" "$(PROJECT)"
    WriteRegStr HKCU "${CLASSES}\Branchwise.Project\DefaultIcon" "" '"$INSTDIR\Branchwise.exe",0'
    WriteRegStr HKCU "${CLASSES}\Branchwise.Project\shell\open\command" "" '"$INSTDIR\Branchwise.exe" "%1"'
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"

    WriteRegStr HKCU "${UNINSTALL}" DisplayName Branchwise
    WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "$INSTDIR\Branchwise.exe"
    WriteRegStr HKCU "${UNINSTALL}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Branchwise.lnk"
    DeleteRegKey HKCU "${CLASSES}\.branchwise"
    DeleteRegKey HKCU "${CLASSES}\Branchwise.Project"
    DeleteRegKey HKCU "${UNINSTALL}"
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
SectionEnd
