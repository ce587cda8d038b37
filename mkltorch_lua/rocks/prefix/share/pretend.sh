# Stands in for a compiler or one of its helpers, whose name is the first argument. It writes a
# mark in place of the result, so that a build still installs its Lua. See unbuilt.py.
mark() { echo 'mkltorch-lua: not built' > "$1"; }

tool=$1
shift
case $tool in
    ranlib | strip) exit 0 ;;
    ar) mark "$2"; exit ;;
esac

output= previous= compiling=
for word; do
    case $previous in
        -o) output=$word ;;
        -MF) : > "$word" ;;
    esac
    case $word in
        -c) compiling=yes ;;
        -o?*) output=${word#-o} ;;
    esac
    previous=$word
done

if [ -n "$output" ]; then
    mark "$output"
elif [ -n "$compiling" ]; then
    for word; do
        case $word in
            *.c | *.cc | *.cpp | *.cxx) word=${word##*/}; mark "${word%.*}.o" ;;
        esac
    done
fi
