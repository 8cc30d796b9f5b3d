#!/usr/bin/env bash
# A step of action.yml: runs the gate, and on the baseline's branch makes its trace the baseline.
set -euf

folder=$RUNNER_TEMP/uvscope/$INPUT_NAME
rm -rf "$folder/trace"

options=()
eval "options=($INPUT_OPTIONS
)" # as the workflow's author quoted them
((${#options[@]})) || [[ -e uvscope.ini ]] || options=(--max-stall 100ms)
[[ -z $INPUT_LOAD ]] || options+=(--load "$INPUT_LOAD")

# That branch is held only to the limits, or a regression that was merged would fail it for good.
is_baseline=false
if [[ -z $INPUT_BASELINE_BRANCH ]]; then
  :
elif [[ $GITHUB_REF == "refs/heads/$INPUT_BASELINE_BRANCH" ]]; then
  is_baseline=true
elif [[ -d $folder/baseline ]]; then
  options+=(--baseline "$folder/baseline")
else
  echo "::notice title=uvscope::No baseline is stored yet, so only the limits apply. A run on the baseline's branch stores one."
fi

status=0
uvscope check -o "$folder/trace" "${options[@]}" -- bash -e -c "$INPUT_COMMAND" || status=$?

# A run that could not be judged is no baseline.
if $is_baseline && ((status < 2)); then
  rm -rf "$folder/baseline"
  cp -R "$folder/trace" "$folder/baseline"
  echo "is-baseline=true" >>"$GITHUB_OUTPUT"
fi
exit $status
