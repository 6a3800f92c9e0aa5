#!/usr/bin/env bash
# Is morphology encoded, is it used and correct, and can it be repaired? A small-scale run.
# Usage: examples/demo.sh [DIRECTORY]
set -euo pipefail
examples_directory=$(dirname "${BASH_SOURCE[0]}")
source "$examples_directory/systems.sh"
runs=${1:-runs/demo}
data=$runs/data-bin
lefff=$examples_directory/data/lefff-excerpt.mlex.gz
italian=$examples_directory/data/apertium-italian.tsv.gz

# run_stage DESCRIPTION FUNCTION ARGUMENT...: prints one line, and logs the stage's output.
run_stage() {
  local log_path
  log_path=$runs/logs/$(IFS=- && echo "${*:2}").log
  printf '%d:%02d  %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$1"
  # A condition would disable `set -e` inside the function, so a trap reports its failure.
  (
    exec 3>&2 >"$log_path" 2>&1
    trap '(($? == 0)) || tail -n 20 "$log_path" >&3' EXIT
    "${@:2}"
  )
}

prepare_data() {
  local corpus=("$examples_directory"/data/europarl.{fr,it,en}.gz)
  step "$data" "${corpus[@]}" -- morph-corpus prepare "${corpus[@]}" --out "$data" --overwrite \
    --lowercase --max-length 40 --valid-size 200 --test-size 800 --probe-size 4000 --vocab-size 3000
}

train_system() { # LANGUAGE
  train "$runs/fr-$1" fr "$1" --arch lazy_lstm_tiny --encoder-embed-dim 128 --encoder-hidden-size 64 \
    --decoder-embed-dim 128 --decoder-hidden-size 128 --decoder-out-embed-dim 128 \
    --lr 1e-2 --lr-scheduler polynomial_decay --end-learning-rate 1e-3 --total-num-update 900 \
    --max-update 900 --max-tokens 900 --validate-interval 10 --save-interval 10 \
    --distributed-world-size 1
}

probe_system() { # LANGUAGE
  local system=$runs/fr-$1
  score "$system" "$system/checkpoint_best.pt" "$1"
  dump "$system" "$system/checkpoint_best.pt"
  probe "$system" "$lefff"
}

probe_control() {
  dump "$runs/untrained" "$runs/fr-en/checkpoint_best.pt" --untrained
  probe "$runs/untrained" "$lefff"
}

score_pairs() {
  local system=$runs/fr-it text=$data/text best=$runs/fr-it/checkpoint_best.pt
  step "$system/pairs.jsonl" "$data" "$italian" -- morph-contrast pairs --source "$text/valid.fr" \
    --target "$text/valid.it" --lexicon "$italian" --language it --out "$system/pairs.jsonl" --overwrite
  step "$system/score" "$best" "$system/pairs.jsonl" -- morph-contrast score "$best" --data "$data" \
    --pairs "$system/pairs.jsonl" --corpus "$text/train.it" --out "$system/score" --overwrite
}

patch_number() {
  local output=$runs/fr-it/number best=$runs/fr-it/checkpoint_best.pt
  step "$output" "$best" "$data" "$lefff" -- morph-contrast patch "$best" --data "$data" \
    --input "$data/text/test.fr" --lexicon "$lefff" --target-lexicon "$italian" --feature number \
    --edits 200 --layers encoder.1 --dimensions 0 --out "$output" --overwrite
}

train_inflector() {
  local out=$runs/morphology corpus=("$examples_directory"/data/europarl.{en,es}.gz)
  local text=$out/data/text lexicon=$examples_directory/data/apertium-excerpt.tsv.gz
  step "$out/data" "${corpus[@]}" -- morph-corpus prepare "${corpus[@]}" --out "$out/data" \
    --overwrite --max-length 200 --valid-size 1 --test-size 1000
  step "$out/model" "$out/data" "$lexicon" -- morph-ddag train --source "$text/train.en" \
    --target "$text/train.es" --lexicon "$lexicon" --words all --no-networks \
    --corrector-words 500000 --out "$out/model" --overwrite
}

# The reference stands in for a system's output here. morphology.sh trains a real one.
evaluate_inflector() {
  local out=$runs/morphology text=$runs/morphology/data/text
  step "$out/evaluation" "$out/model" -- morph-ddag evaluate "$out/model" \
    --source "$text/test.en" --target "$text/test.es" --out "$out/evaluation" --overwrite
  echo 'The Commission has presented a new proposal.' >"$out/wrong.en"
  echo 'La Comisión han presentado un propuesta nuevo.' >"$out/wrong.es"
  step "$out/corrected.es" "$out"/{model,wrong.es} -- morph-ddag correct "$out/model" \
    --source "$out/wrong.en" --input "$out/wrong.es" --out "$out/corrected.es" --overwrite
}

write_report() {
  local results=("$runs"/{fr-it,fr-en,untrained}/probe "$runs"/fr-it/{score,number})
  results+=("$runs/morphology/evaluation")
  step "$runs/report.html" "${results[@]}" -- \
    morph-contrast report "${results[@]}" --out "$runs/report.html" --overwrite
}

run_queue() { # NAME
  case $1 in
    italian)
      run_stage "Training a French-Italian model" train_system it
      run_stage "Probing the French-Italian encoder" probe_system it
      run_stage "Scoring Italian contrastive pairs" score_pairs
      run_stage "Patching the number of French nouns" patch_number
      ;;
    english)
      run_stage "Training a French-English model" train_system en
      run_stage "Probing the French-English encoder" probe_system en
      run_stage "Probing a randomly initialized control" probe_control
      ;;
    spanish)
      run_stage "Training a Spanish inflection model and corrector" train_inflector
      run_stage "Restoring and correcting Spanish text" evaluate_inflector
      ;;
  esac
}

mkdir -p "$runs/logs"
run_stage "Preparing the bundled Europarl sample" prepare_data
run_in_parallel 3 run_queue italian english spanish
run_stage "Writing the report" write_report
python "$examples_directory/summarize_demo.py" "$runs"
