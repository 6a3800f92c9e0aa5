#!/usr/bin/env bash
# The whole study of Bisazza and Tump (2018). Run it again to resume.
#
#   examples/lazy_encoder.sh --lefff lefff-3.4.mlex --morphit morphit.tsv europarl-v7/
#
# A CORPUS is a directory with europarl-v7.{fr,it,de}-en.*, or the PREFIX of aligned files
# PREFIX.{fr,it,de,en}. Files may be gzipped. Several corpora are joined.
#
#   --lefff FILE         the French lexicon
#   --morphit FILE,...   Italian lexicons for `morph-corpus degender`, which it_star needs
#   --out DIRECTORY      default: runs/lazy-encoder
#   --systems LIST       default: it,de,en,it_star,multi
#   --seeds LIST         training seeds; default: 1
#   --arch NAME          default: lazy_lstm, the paper's size
#   --epochs N           default: 15
#   --jobs N             systems trained or probed in parallel; default: 1
#   --prepare "OPTIONS"  for morph-corpus prepare
#   --train "OPTIONS"    for fairseq-train; default: --lr 1e-3 --max-tokens 4000
#   --probe "OPTIONS"    for morph-probe run; default: --controls dummy,overlap
#
# Each encoder gets the default probe, in probe/, and the paper's own, in paper-probe/.
# `python -m benchmarks.lazy_encoder DIRECTORY` then prints the tables, and tests the paper's claims.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/systems.sh"
lefff='' morphit='' out=runs/lazy-encoder systems=it,de,en,it_star,multi seeds=1 arch=lazy_lstm
epochs=15 jobs=1 prepare='' train='--lr 1e-3 --max-tokens 4000' probe='--controls dummy,overlap'
parse_options "lefff morphit out systems seeds arch epochs jobs prepare train probe" "$@"
[[ -f $lefff && ${#positional[@]} -gt 0 ]] || fail "give a corpus and the --lefff file; see --help"
[[ $systems != *it_star* || $morphit ]] || fail "it_star needs --morphit; or leave it out of --systems"
data=$out/data-bin
languages=(fr)
for language in it de en; do
  [[ $systems != *$language* && $systems != *multi* ]] || languages+=("$language")
done

files=()
for index in "${!positional[@]}"; do
  corpus=${positional[index]}
  if [[ -d $corpus ]]; then
    pairs=() # Europarl pairs every language with English.
    for language in "${languages[@]}"; do
      [[ $language != en ]] || continue
      pairs+=("$(resolve_path "$corpus/europarl-v7.$language-en.en")")
      pairs+=("$(resolve_path "$corpus/europarl-v7.$language-en.$language")")
    done
    step "$out/joined-$index" "${pairs[@]}" -- \
      morph-corpus intersect "${pairs[@]}" --out "$out/joined-$index" --overwrite
    corpus=$out/joined-$index/corpus
  fi
  for language in "${languages[@]}"; do files+=("$(resolve_path "$corpus.$language")"); done
  if [[ $systems == *it_star* ]]; then
    IFS=, read -ra lexicons <<<"$morphit"
    italian=$(resolve_path "$corpus.it")
    files+=("$out/degendered-$index.it_star")
    step "$out/degendered-$index.it_star" "$italian" "${lexicons[@]}" -- morph-corpus degender \
      --input "$italian" "${lexicons[@]/#/--lexicon=}" --out "$out/degendered-$index.it_star" --overwrite
  fi
done
step "$data" "${files[@]}" -- morph-corpus prepare "${files[@]}" --out "$data" --overwrite $prepare

print_targets() { # NAME/seed-N
  if [[ $1 == multi/* ]]; then echo it,de,en; else echo "${1%/*}"; fi
}

train_system() { # NAME/seed-N
  train "$out/$1" fr "$(print_targets "$1")" --arch "$arch" --seed "${1##*-}" $(print_annealing_options "$epochs") $train
}

probe_encoder() { # NAME/seed-N/TARGET, or NAME/seed-N/untrained
  local run=${1%/*} target=${1##*/} untrained=()
  local system=$out/$1 best=$out/$run/checkpoint_best.pt
  if [[ $target == untrained ]]; then
    target=$(print_targets "$run" | cut -d , -f 1) untrained=(--untrained --seed "${run##*-}")
  else
    score "$system" "$best" "$target"
  fi
  dump "$system" "$best" --target-lang "$target" --dtype float16 ${untrained+"${untrained[@]}"}
  probe "$system" "$lefff" $probe
  step "$system/paper-probe" "$system"/dump-{probe,test} "$lefff" -- morph-probe run \
    "$system/dump-probe" --test "$system/dump-test" --lexicon "$lefff" \
    --out "$system/paper-probe" --overwrite $probe --c 1
}

runs=() encoders=() results=()
for seed in ${seeds//,/ }; do
  for system in ${systems//,/ }; do runs+=("$system/seed-$seed"); done
done
for run in "${runs[@]}"; do
  for target in $(print_targets "$run" | tr , ' '); do encoders+=("$run/$target"); done
  [[ ${run%/*} != "${systems%%,*}" ]] || encoders+=("$run/untrained")
done
run_in_parallel "$jobs" train_system "${runs[@]}"
run_in_parallel "$jobs" probe_encoder "${encoders[@]}"
for encoder in "${encoders[@]}"; do results+=("$out/$encoder/probe"); done
step "$out/report.html" "${results[@]}" -- \
  morph-probe report "${results[@]}" --out "$out/report.html" --overwrite
