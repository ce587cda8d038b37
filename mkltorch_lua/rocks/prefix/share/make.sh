# `make` on a machine that has none. It serves the folders that cmake made, which are for ninja.
targets=
while [ $# -gt 0 ]; do
    case $1 in
        -C) cd "$2" || exit; shift ;;
        -* | *=* | [0-9]*) ;;
        *) targets="$targets $1" ;;
    esac
    shift
done
if [ ! -f build.ninja ]; then
    echo 'this rock has a Makefile of its own, and `make` is not installed' >&2
    exit 127
fi
exec ninja $targets
