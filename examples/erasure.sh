#!/usr/bin/env bash
# Does the decoder use a feature? Erase it from a French encoder's output, and translate the test
# set. Needs the erasure extra. Run it again to resume.
#
#   examples/erasure.sh --data data-bin --target it --lefff lefff-3.4.mlex \
#       --target-lexicon morphit.tsv fr-it/checkpoint_best.pt
#
#   --data DIRECTORY       from morph-corpus prepare
#   --target LANGUAGE
#   --lefff FILE           the French lexicon
#   --target-lexicon FILE  to evaluate the translations' gender and number; without it, BLEU only
#   --feature NAME         default: gender
#   --out DIRECTORY        default: runs/erasure-TARGET-FEATURE
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/systems.sh"
data='' target='' lefff='' target_lexicon='' feature=gender out=''
parse_options "data target lefff target-lexicon feature out" "$@"
[[ -d $data && $target && -f $lefff && -f ${positional[0]-} ]] ||
  fail "give a checkpoint, --data, --target and --lefff; see --help"
checkpoint=${positional[0]} out=${out:-runs/erasure-$target-$feature}

step "$out/dump" "$checkpoint" "$data" -- morph-dump "$checkpoint" --data "$data" \
  --target-lang "$target" --input "$data/text/probe.fr" --out "$out/dump" --overwrite
step "$out/erasers" "$out/dump" "$lefff" -- morph-probe erase "$out/dump" --lexicon "$lefff" \
  --feature "$feature" --out "$out/erasers" --overwrite

# An LSTM decoder also receives the source through its initial state. The second round masks it.
for round in "" --blind-initial-state; do
  outputs=()
  for eraser in none feature dummy random; do
    output=$out/$eraser${round:+-blind}.$target
    outputs+=("$output")
    [[ $eraser == none ]] && file=() || file=(--eraser "$out/erasers/$eraser.npz")
    step "$output" "$checkpoint" "$data" "$out/erasers" -- \
      run_generation "$output" "$checkpoint" fr "$target" ${file+"${file[@]}"} $round
  done
  table=$out/effect${round:+-blind}.csv
  step "$table" "${outputs[@]}" ${target_lexicon:+"$target_lexicon"} -- morph-probe compare \
    "${outputs[@]}" --reference "$data/text/test.$target" --out "$table" --overwrite \
    ${target_lexicon:+--lexicon "$target_lexicon"}
done
