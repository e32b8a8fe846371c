#!/bin/sh
# compilers.sh FOLDER OPTION…: in FOLDER, a stand-in for each C compiler that adds the options.
# Whatever a project's build files say, its compiler is then found there first.
folder=$1
shift
mkdir -p "$folder"
for name in cc c++ gcc g++ clang clang++; do
    real=$(command -v $name) || continue
    options=$*
    # gcov must find each source from any folder. Only gcc has, or needs, an option for that.
    case $(uname)$(readlink -f "$real") in
        Darwin* | *clang*) family=clang ;;
        *) family=gcc options="$options -fprofile-abs-path" ;;
    esac
    printf '#!/bin/sh\n: >"%s/used-%s"\nexec "%s" "$@" %s\n' \
        "$folder" $family "$real" "$options" >"$folder/$name"
    chmod +x "$folder/$name"
done
