#!/usr/bin/env bash
# Builds and tries the Windows packages on Debian 12, under Wine.
#
#     tools/wine.sh [prepare] [freeze] [pack] [try]      all four by default
#
# It needs micromamba, uv, a .venv from tools/dev.py, and these packages:
#     wine wine64 xvfb xauth nsis binutils binutils-mingw-w64-x86-64 fonts-noto-cjk
# Its files go to build/wine, or to $WINE_WORK; the packages go to dist/.
set -euo pipefail
[ -n "${DISPLAY:-}" ] || exec xvfb-run -a -s "-screen 0 1600x1000x24" "$0" "$@"

root=$(cd "$(dirname "$0")/.." && pwd)
work=${WINE_WORK:-$root/build/wine}
mkdir -p "$work"
cd "$work"
export WINEPREFIX=$work/prefix WINEARCH=win64 WINEDEBUG=-all LC_ALL=C.UTF-8
# Without these NumPy and pandas abort, and a crash waits for a debugger.
export WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe,winedbg.exe,wbemprox=d;ucrtbase=n,b'

windows_path() { echo "Z:${1//\//\\}"; }
# Python under Wine fails unless its standard streams are pipes.
windows() { wine "$@" </dev/null 2>&1 | cat; }

prepare() {
    rm -rf python icu prefix
    micromamba create -qy --platform win-64 -c conda-forge -p "$work/python" python=3.12
    micromamba create -qy --platform win-64 -c conda-forge -p "$work/icu" icu=78
    rm -rf python/lib # Windows would take it for Lib.
    uv pip install -q --python-platform windows --python-version 3.12 --only-binary :all: \
        --target python/Lib/site-packages \
        -r "$root/pyproject.toml" --extra build -c "$root/constraints.txt"
    wine wineboot -i
    wine winecfg -v win10
    wineserver -w

    # Libraries that Windows supplies and Wine 8 lacks. They stay out of the bundle.
    local system=$WINEPREFIX/drive_c/windows/system32
    cp --remove-destination python/ucrtbase.dll icu/Library/bin/icu{uc,dt}78.dll "$system"
    {
        printf 'LIBRARY icuuc.dll\nEXPORTS\n'
        objdump -p "$system/icuuc78.dll" | grep -oE '\b(ucnv|UCNV)_\w+_78$' | sort -u |
            sed -E 's/(.*)_78/\1 = icuuc78.\1_78/'
    } >icuuc.def
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
        >bcryptprimitives.def
    x86_64-w64-mingw32-as -o empty.o /dev/null
    for name in icuuc bcryptprimitives; do
        x86_64-w64-mingw32-ld --shared -e 0 -o "$system/$name.dll" empty.o $name.def
    done
}

freeze() {
    WINEPATH=$(windows_path "$work/python/Library/bin") windows python/python.exe -m PyInstaller \
        --noconfirm --workpath work --distpath frozen "$(windows_path "$root/build.spec")"
}

pack() {
    (cd "$root" && .venv/bin/python -m tools.build --pack-windows "$work/frozen/branchwise")
}

# Installs where the path has spaces and Chinese, tests both programs, and uninstalls.
try() {
    local folder="$WINEPREFIX/drive_c/我的 程序/Branchwise"
    local setups=("$root"/dist/Branchwise-*-windows-setup.exe)
    rm -rf pictures
    # NSIS wants the folder last and without quotes, so its two words are passed apart.
    windows "${setups[-1]}" /S '/D=C:\我的' '程序\Branchwise'
    du -sm --apparent-size "$folder"
    windows reg query 'HKCU\Software\Classes\Branchwise.Project\shell\open\command'
    find "$WINEPREFIX/drive_c/users" -name Branchwise.lnk | grep .
    windows "$folder/branchwise-cli.exe" --self-test pictures/chinese --language zh_CN --theme dark
    windows "$folder/Branchwise.exe" --self-test pictures/english
    grep PASSED pictures/english/self-test.txt

    touch "$folder/kept.branchwise"
    windows "$folder/Uninstall.exe" /S
    wineserver -w
    [ "$(ls "$folder")" = kept.branchwise ]
    echo "The uninstaller left the project alone. The pictures are in $work/pictures."
}

[ $# -gt 0 ] || set -- prepare freeze pack try
for stage in "$@"; do
    case $stage in
    prepare | freeze | pack | try) "$stage" ;;
    *) echo "There is no stage $stage." >&2 && exit 2 ;;
    esac
done
