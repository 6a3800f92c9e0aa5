# Sourced by the recipes: runs a step unless it has finished with the same inputs and settings.

source_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# print_checksums PATH...: checksums of the files at or under each path.
print_checksums() {
  find "$@" -type f ! -name .morphoscope-files -exec cksum {} + | LC_ALL=C sort
}

# print_code_checksum COMMAND...: for a measuring command, a checksum of morphoscope's source. So an
# upgrade repeats the measurements, and keeps the prepared data and the trained models.
print_code_checksum() {
  case "$1 ${2-}" in
    morph-dump\ * | morph-probe\ * | morph-contrast\ * | "morph-ddag evaluate")
      (cd "$source_root" && find ddag_morph fairseq_plugins morphdata morphoscope probing \
        -name '*.py' -exec cksum {} + | LC_ALL=C sort | cksum)
      ;;
  esac
}

# step OUTPUT INPUT... -- COMMAND...
# COMMAND may be a shell function, whose text then counts as a setting. Output from other inputs
# or settings is left for COMMAND to replace or, with keep_backup=yes, moved to OUTPUT.outdated-*.
# An interrupted step keeps its output, so that training resumes.
step() {
  local output=$1 inputs=()
  shift
  while [[ $1 != -- ]]; do
    inputs+=("$1")
    shift
  done
  shift
  local record recipe
  record=$(dirname "$output")/.steps/$(basename "$output")
  recipe=$(printf '%s\n' "$@" && print_checksums "${inputs[@]}" && print_code_checksum "$@" &&
    { declare -f "$1" || true; })
  if [[ -f $record.started && $(<"$record.started") != "$recipe" ]]; then
    if [[ ${keep_backup-} && -e $output ]]; then
      local backup_directory
      backup_directory=$(mktemp -d "$output.outdated-XXXX")
      mv "$output" "$record.started" "$backup_directory"
      echo "keep  $backup_directory, from other inputs or settings"
    fi
  elif [[ -e $output && -f $record.done && $(<"$record.done") == "$(print_checksums "$output")" ]]; then
    echo "skip  $output"
    return
  fi
  echo "run   $output"
  mkdir -p "$(dirname "$record")"
  rm -f "$record.done"
  printf '%s\n' "$recipe" >"$record.started"
  "$@"
  print_checksums "$output" >"$record.done"
}

# logged FILE COMMAND...: redirects COMMAND's output to FILE, and prints its tail on failure.
logged() {
  local log=$1
  shift
  "$@" >"$log" 2>&1 || {
    tail -n 20 "$log" >&2
    return 1
  }
}

# fail MESSAGE
fail() {
  echo "error: $1" >&2
  exit 1
}

# parse_options "NAME..." ARGUMENT...: sets the variable some_name from --some-name VALUE, and leaves the
# other arguments in `positional`. --help prints the comment at the top of the recipe.
parse_options() {
  local names=" $1 " name
  shift
  positional=()
  while (($#)); do
    name=${1#--}
    if [[ $1 == --help ]]; then
      sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
      exit
    elif [[ $1 != --* ]]; then
      positional+=("$1")
    elif [[ $names == *" $name "* && $# -gt 1 ]]; then
      printf -v "${name//-/_}" %s "$2"
      shift
    else
      fail "$1 is unknown or has no value; see --help"
    fi
    shift
  done
}

# resolve_path PATH: prints PATH, or PATH.gz if only that exists.
resolve_path() {
  if [[ -f $1 ]]; then echo "$1"; elif [[ -f $1.gz ]]; then echo "$1.gz"; else fail "$1: no such file"; fi
}

# run_in_parallel JOBS FUNCTION ITEM...: calls FUNCTION on each item, in JOBS queues that share the
# cores. Small models train faster in parallel than sequentially on all cores.
run_in_parallel() {
  local jobs=$1 function=$2 cores queue pid index
  shift 2
  local items=("$@")
  cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  queues=()
  set -m # Each queue gets a process group, so that an interruption reaches its commands too.
  trap 'for pid in "${queues[@]}"; do kill -- "-$pid" 2>/dev/null || true; done' EXIT
  for ((queue = 0; queue < jobs; queue++)); do
    (
      ((jobs == 1)) || export OMP_NUM_THREADS=$((cores > 4 * jobs ? 4 : (cores + jobs - 1) / jobs))
      for ((index = queue; index < ${#items[@]}; index += jobs)); do "$function" "${items[index]}"; done
    ) </dev/null &
    queues+=($!)
  done
  set +m
  for pid in "${queues[@]}"; do wait "$pid"; done
  trap - EXIT
}
