#!/usr/bin/env bash
# Translate English into simplified text and restore its inflection, against translating directly
# with a system of the same kind and size. Run it again to resume.
#
#   examples/morphology.sh --lexicon spanish.tsv corpus
#
# A CORPUS is the PREFIX of the aligned files PREFIX.en and PREFIX.LANGUAGE, which may be gzipped.
# Several corpora are joined.
#
#   --lexicon FILE       a lexicon of the language
#   --language CODE      default: es
#   --system NAME        fairseq, the default, or smt for morph-smt
#   --out DIRECTORY      default: runs/morphology
#   --jobs N             2 trains the two systems in parallel; default: 1
#   --prepare "OPTIONS"  for morph-corpus prepare; default: --lowercase
#   --ddag "OPTIONS"     for morph-ddag train, such as --words all
#   --smt "OPTIONS"      for morph-smt train
#   --arch NAME          for fairseq; default: lazy_lstm_small
#   --epochs N           for fairseq; default: 10
#   --train "OPTIONS"    for fairseq-train; default: --lr 2e-3 --max-tokens 2000
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/systems.sh"
lexicon='' language=es system=fairseq out=runs/morphology jobs=1 prepare=--lowercase ddag='' smt=''
arch=lazy_lstm_small epochs=10 train='--lr 2e-3 --max-tokens 2000'
parse_options "lexicon language system out arch epochs jobs prepare train ddag smt" "$@"
[[ -f $lexicon && ${#positional[@]} -gt 0 ]] || fail "give a corpus and the --lexicon file; see --help"
[[ $system == fairseq || $system == smt ]] || fail "--system must be fairseq or smt"
data=$out/data-bin text=$out/data-bin/text simple=${language}_simple

files=()
for corpus in "${positional[@]}"; do
  for code in en "$language"; do files+=("$(resolve_path "$corpus.$code")"); done
done
step "$data" "${files[@]}" -- morph-corpus prepare "${files[@]}" --out "$data" --overwrite $prepare

step "$out/model" "$data" "$lexicon" -- morph-ddag train --source "$text/train.en" --overwrite \
  --target "$text/train.$language" --language "$language" --lexicon "$lexicon" --out "$out/model" $ddag
step "$out/evaluation" "$out/model" "$data" -- morph-ddag evaluate "$out/model" \
  --source "$text/test.en" --target "$text/test.$language" --out "$out/evaluation" --overwrite

# The same splits, with as many words in the dictionary as the direct system has.
simplified_data() { # DIRECTORY
  local part words
  mkdir -p "$1"
  for part in train valid test; do
    cp "$text/$part.en" "$1"
    morph-ddag simplify "$out/model" --input "$text/$part.$language" --out "$1/$part.$simple" --overwrite
  done
  words=$(($(grep -vc '^madeupword' "$data/dict.$language.txt") + 4))
  rm -f "$1"/dict.*
  logged "$1.log" fairseq-preprocess -s en -t "$simple" --srcdict "$data/dict.en.txt" --nwordstgt "$words" \
    --trainpref "$1/train" --validpref "$1/valid" --testpref "$1/test" --destdir "$1"
}

# One token stands for one token, so both systems get the same batches.
translate_with_fairseq() { # TARGET
  if [[ $1 == "$simple" ]]; then
    step "$out/data-simple" "$data" "$out/model" -- simplified_data "$out/data-simple"
    local data=$out/data-simple
  fi
  train "$out/en-$1" en "$1" --arch "$arch" $(print_annealing_options "$epochs") $train
  translate "$out/en-$1/test.$1" "$out/en-$1/checkpoint_best.pt" en "$1"
}

translate_with_smt() { # TARGET
  local directory=$out/en-$1 simplify=()
  [[ $1 != "$simple" ]] || simplify=(--simplify "$out/model")
  step "$directory/system" "$data" "$out/model" -- morph-smt train --out "$directory/system" --overwrite \
    --source "$text/train.en" --target "$text/train.$language" --valid-source "$text/valid.en" \
    --valid-target "$text/valid.$language" ${simplify+"${simplify[@]}"} $smt
  step "$directory/test.$1" "$directory/system" "$data" -- \
    morph-smt translate "$directory/system" --input "$text/test.en" --out "$directory/test.$1" --overwrite
}
run_in_parallel "$jobs" "translate_with_$system" "$simple" "$language"

restore() { # OUTPUT OPTION...
  local simplified=$out/en-$simple/test.$simple
  step "$1" "$out/model" "$data" "$simplified" -- morph-ddag restore "$out/model" \
    --source "$text/test.en" --input "$simplified" --out "$1" --overwrite "${@:2}"
}
restore "$out/restored.$language"
restore "$out/oracle.$language" --oracle "$text/test.$language"

outputs=("$out/en-$language/test.$language" "$out"/{restored,oracle}."$language")
# With NumPy 2, sacreBLEU fails to write a paired test as JSON.
step "$out/scores.txt" "${outputs[@]}" -- run_sacrebleu "$out/scores.txt" "$text/test.$language" \
  -i "${outputs[@]}" --metrics bleu chrf --paired-bs --format text
cat "$out/scores.txt"
