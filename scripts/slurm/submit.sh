# shellcheck shell=bash
# Sourced by submit-folder and submit-parts.

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

fail() {
  echo "$1" >&2
  exit 2
}

# Sets count to $1; sbatch_options to what follows, up to "--"; and run_arguments to the rest.
read_arguments() {
  [[ ${1:-} =~ ^[1-9][0-9]*$ ]] || usage
  count=$1
  shift
  sbatch_options=()
  while (($# > 0)) && [[ $1 != -- ]]; do
    sbatch_options+=("$1")
    shift
  done
  (($# > 1)) || usage
  run_arguments=("${@:2}")
  for argument in "${run_arguments[@]}"; do
    [[ $argument != --force ]] || fail "with --force a requeued job would redo its finished work; remove the old results first"
  done
  program=$(command -v "${DSPK_CLI:-dspk-cli}") || fail "dspk-cli is not on the path; put it there, or name it in DSPK_CLI"
}

# submit NAME AFTER SLICE_OPTION ARGUMENT...: submits dspk-cli with those arguments, once job AFTER has succeeded, and
# as an array if there is a SLICE_OPTION. Prints the job's number.
submit() {
  local options=(--parsable --job-name "dspk-$1" "${sbatch_options[@]}") answer
  [[ -z $2 ]] || options+=(--dependency "afterok:$2" --kill-on-invalid-dep=yes)
  [[ -z $3 ]] || options+=(--array "0-$((count - 1))")
  answer=$(sbatch "${options[@]}" "$(dirname "${BASH_SOURCE[0]}")/job" "$3" "$count" "$program" "${@:4}") || exit
  echo "${answer%%;*}"
}

# submit_run NAME AFTER SLICE_OPTION OPTION...: the same for the user's run, with more options.
submit_run() {
  submit "$1" "$2" "$3" run "${run_arguments[@]}" "${@:4}"
}
