#!/bin/sh
# Runs the given tests, or all that lie beside this script, and exits with 1 if any fails. It needs clang and lld.
# Each of these settings may come from the environment.
# settings
: "${CLANG:=$(command -v clang-22 || echo clang)}" "${LLD:=$(command -v ld.lld-22 || echo ld.lld)}"

here=$(dirname "$0")
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
ulimit -c 0
ulimit -f 65536
# A plain path is written as it is, so that the command may have it within quotes of either kind.
case $work in *[!A-Za-z0-9_./-]*) folder='"$1"' ;; *) folder=$work ;; esac
build() { "$CLANG" $CLANG_FLAGS "$1" -o "$work/$2.o"; }
build "$here/runtime/check.c" check && build "$here/runtime/helpers.s" helpers || exit 2

# The trials in a test's comments, as check.c reads them.
trials() {
  tr -d '\r' <"$1" | awk '
    function bytes(hex) { gsub(/../, ",0x&", hex); print ".byte " substr(hex, 2) }
    BEGIN { print ".data\n.globl conform_trials\nconform_trials:" }
    $2 == "trial:" { print ".long 1, " $3 }
    $2 == "buffer" && $3 ~ /^(out|a|b):$/ {
      print ".long " length($4) / 2
      bytes($4)
      if (NF > 4) { bytes($5); bytes($6) } else { bytes($4); print ".fill " length($4) / 2 ", 1, 255" }
    }
    END { print ".long 0" }'
}

# The functions and variables that a module defines.
defined() {
  sed -n -e '/^ *@[^ ]* = extern/d' -e 's/^ *define [^@]*@\([^(]*\)(.*/\1/p' -e 's/^ *@\([^ ]*\) = .*/\1/p' "$1"
}

outcome() {
  rm -f "$work/test.s"
  case $1 in *.c) input=test.c ;; *) input=test.ll ;; esac
  compile=$(printf '%s\n' "$COMPILER" | sed "s|{in}|$folder/$input|g; s|{out}|$folder/test.s|g")
  cat <"$1" >"$work/$input" || { echo "the test cannot be read"; return; }
  timeout -s KILL "$TIMEOUT" sh -c "$compile" sh "$work" >/dev/null || { echo "the compiler fails"; return; }
  trials "$1" >"$work/trials.s"
  if [ -f "${1%.*}.peer.s" ]; then build "${1%.*}.peer.s" peer; else build "$here/runtime/helpers.s" peer; fi
  entry=$(tr -d '\r' <"$1" | awk '$2 == "entry:" { name = $3 } END { print name }')
  build "$work/test.s" test && build "$work/trials.s" trials || { echo "the output cannot be built"; return; }
  "$LLD" -static --defsym="conform_call=$entry" "$work"/*.o -o "$work/program" 2>"$work/said" || {
    # A helper of the compiler's run-time library may be missing, but not what the test itself defines.
    { echo "$entry"; echo callee0; defined "$1"; } >"$work/owed"
    if sed -n 's/.*undefined symbol: //p' "$work/said" | grep -qvxFf "$work/owed"; then echo skipped; else echo "the output cannot be built"; fi
    return
  }
  timeout -s KILL "$TIMEOUT" sh -c "$RUNNER \"\$1\"" sh "$work/program" </dev/null >"$work/said"
  case $?:$(grep -c passed "$work/said") in 0:1) echo passed ;; 1:*) echo "wrong result" ;; *) echo "the code fails" ;; esac
}

[ $# -gt 0 ] || set -- "$here"/*.ll "$here"/*.c
status=0
for test; do
  case $test in "$here/*".*) continue ;; esac
  said=$(outcome "$test")
  printf '%s: %s\n' "$test" "$said"
  case $said in passed | skipped) ;; *) status=1 ;; esac
done
exit $status
