#!/bin/sh
# tools.sh ZIG cc|ar ARGUMENT... stands in for the tools of an Intel Mac.
# As Apple's driver does, it runs once for each -arch and fails if any run fails. In place of one universal FILE it
# writes FILE.halves/arm64/FILE and so on. FILE itself is a copy of the last, for CMake to look at.
set -eu
zig=$1 tool=$2
shift 2

architectures='' output=a.out step=link previous=''
for argument; do
  shift
  case $previous/$argument in
  */-arch | */-o) ;;
  -arch/*) architectures="$architectures $argument" ;;
  -o/*) output=$argument ;;
  */-c) step=compile ;;
  *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

if [ "$tool" = ar ]; then
  step=archive output=$2
  shift 2
  architectures=$(ls "$1.halves")
fi

build_half() {
  architecture=$1 half=$output.halves/$1/${output##*/}
  mkdir -p "${half%/*}"
  shift
  for argument; do
    shift
    case $step/$argument in
    link/*.[oa] | archive/*.o) set -- "$@" "$argument.halves/$architecture/${argument##*/}" ;;
    *) set -- "$@" "$argument" ;;
    esac
  done
  case $step in
  compile)
    "$zig" clang -target "$architecture-apple-macos11" -nostdinc -isystem "${zig%/*}/lib/include" \
      -isystem "${zig%/*}/lib/libc/include/any-darwin-any" -c "$@" -o "$half"
    ;;
  archive) "$zig" ar --format=darwin rcs "$half" "$@" ;;
  link)
    [ "$architecture" = x86_64 ] || architecture=aarch64
    # zig's own runtime libraries take seconds to build, and nothing here needs them.
    "$zig" cc -target "$architecture-macos.11.0" "$@" -O2 -fno-sanitize=undefined -rtlib=none -o "$half"
    ;;
  esac
}

for one in ${architectures:-x86_64}; do build_half "$one" "$@"; done
cp "$half" "$output"
