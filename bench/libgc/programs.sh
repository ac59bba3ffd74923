# shellcheck shell=bash
# The workloads for programs that Debian links against libgc.

workload_directory=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
cd "$work_directory" || exit
export HOME=$work_directory XDG_CACHE_HOME=$work_directory

# set_up_program NAME SCALE: sets the array `command`. Time and live data grow with SCALE.
# shellcheck disable=SC2034  # The caller reads it.
set_up_program() {
  case $1 in
    guile)
      command=(guile-3.0 "$workload_directory/guile.scm")
      "${command[@]}" 0 &>/dev/null # Compiles the script into the cache.
      command+=("$2")
      ;;
    nix)
      command=(nix-instantiate --store dummy:// --eval --arg scale "$2" "$workload_directory/nix.nix")
      ;;
    ecl) command=(ecl --norc --shell "$workload_directory/ecl.lisp" "$2") ;;
    asymptote) command=(asy -noV -u "scale=$2" "$workload_directory/asymptote.asy") ;;
    w3m)
      "$workload_directory/../../tests/install/large-page" $((1000 * $2)) >page.html
      command=(w3m -dump page.html)
      ;;
  esac
}
