"""PyInstaller's one-directory build for all platforms. `python tools/dev.py build` runs it."""

import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

ROOT = Path(SPECPATH)
WORK_DIRECTORY = Path(workpath)
sys.path.insert(0, str(ROOT))

from core import __version__
from gui.about_dialog import LIBRARIES
from tools.packaging import excludes, icons, notices

IS_WINDOWS, IS_MAC = sys.platform == "win32", sys.platform == "darwin"


def find_modules(package):
    """Return all module names in `package`, because PyInstaller cannot follow imports by name."""
    files = (file.relative_to(ROOT).with_suffix("") for file in (ROOT / package).rglob("*.py"))
    return [".".join(file.parts).removesuffix(".__init__") for file in files]


def build_version_info(file_name):
    """Return the Windows version resource of the executable `file_name`."""
    from PyInstaller.utils.win32 import versioninfo as info

    version_numbers = (*map(int, __version__.split(".")), 0)
    fields = {
        "ProductName": "Branchwise",
        "FileDescription": "Branchwise",
        "ProductVersion": __version__,
        "FileVersion": __version__,
        "OriginalFilename": f"{file_name}.exe",
    }
    table = info.StringTable("040904B0", [info.StringStruct(*item) for item in fields.items()])
    return info.VSVersionInfo(
        ffi=info.FixedFileInfo(filevers=version_numbers, prodvers=version_numbers),
        kids=[
            info.StringFileInfo([table]),
            info.VarFileInfo([info.VarStruct("Translation", [1033, 1200])]),
        ],
    )


analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    hiddenimports=[
        *find_modules("core"),
        *find_modules("gui"),
        *collect_submodules("chardet"),
        *collect_submodules("pyreadstat"),
    ],
    datas=[
        *collect_data_files("resources", include_py_files=True),
        (str(ROOT / "docs"), "resources/docs"),
        *collect_data_files("chardet"),
        *collect_data_files("imblearn"),
        *(file for library in LIBRARIES for file in copy_metadata(library)),
    ],
    excludes=[
        *excludes.EXCLUDED_MODULES,
        *(excludes.WINDOWS_EXCLUDED_MODULES if IS_WINDOWS else []),
    ],
    # Docstrings are a third of the libraries' bytecode, which both Windows executables contain.
    optimize=2,
    # Numba caches its compiled code only for functions whose source it can find.
    module_collection_mode={"core.models": "py"},
)
binaries = [entry for entry in analysis.binaries if excludes.is_needed(entry[0])]
datas = [entry for entry in analysis.datas if excludes.is_needed(entry[0])]
notices_path = notices.write_notices(
    WORK_DIRECTORY / "third-party-licences.txt", [entry[1] for entry in binaries]
)
datas.append((f"resources/{notices_path.name}", str(notices_path), "DATA"))
module_archive = PYZ(analysis.pure)
icon = (icons.write_icns if IS_MAC else icons.write_ico)(
    WORK_DIRECTORY / f"branchwise.{'icns' if IS_MAC else 'ico'}"
)


def build_executable(name, console):
    """Return the executable `name`, with a console window if `console` is true."""
    return EXE(
        module_archive,
        analysis.scripts,
        [("O", None, "OPTION"), ("O", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=str(icon) if IS_WINDOWS else None,
        version=build_version_info(name) if IS_WINDOWS else None,
        codesign_identity=os.environ.get("MACOS_SIGNING_IDENTITY") or None,
        entitlements_file=str(ROOT / "tools/packaging/entitlements.plist") if IS_MAC else None,
        upx=False,
    )


if IS_WINDOWS:
    # A windowed executable cannot print, and Windows file names are case-insensitive.
    executables = [
        build_executable("Branchwise", console=False),
        build_executable("branchwise-cli", console=True),
    ]
else:
    executables = [build_executable("Branchwise" if IS_MAC else "branchwise", console=not IS_MAC)]
collection = COLLECT(*executables, binaries, datas, name="branchwise", upx=False)
if sys.platform == "linux":
    excludes.strip_symbols(Path(collection.name))

if IS_MAC:
    from tools.packaging import macos

    project_type = "org.branchwise.project"
    bundle = BUNDLE(
        collection,
        name="Branchwise.app",
        icon=str(icon),
        bundle_identifier="org.branchwise.Branchwise",
        version=__version__,
        info_plist={
            "LSMinimumSystemVersion": macos.format_version(macos.DEPLOYMENT_TARGET),
            "NSHighResolutionCapable": True,
            "CFBundleLocalizations": ["en", "zh-Hans"],
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Branchwise project",
                    "CFBundleTypeRole": "Editor",
                    "CFBundleTypeIconFile": icon.name,
                    "LSHandlerRank": "Owner",
                    "LSItemContentTypes": [project_type],
                },
                {
                    "CFBundleTypeName": "Table",
                    "CFBundleTypeRole": "Viewer",
                    "LSHandlerRank": "Alternate",
                    "LSItemContentTypes": [
                        "public.delimited-values-text",
                        "org.openxmlformats.spreadsheetml.sheet",
                        "com.microsoft.excel.xls",
                    ],
                },
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": project_type,
                    "UTTypeDescription": "Branchwise project",
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["branchwise"]},
                }
            ],
        },
    )
    macos.check_deployment_target(Path(bundle.name))
