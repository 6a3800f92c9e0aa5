# Sourced by the recipes: the steps from prepared data, in $data, to a probed translation system.
# A SYSTEM is a directory.
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
plugin=$(python -c 'import importlib.util as u; print(*u.find_spec("fairseq_plugins").submodule_search_locations)')

run_training() { # SYSTEM SOURCE TARGETS OPTION...
  logged "$1/train.log" fairseq-train "$data" --user-dir "$plugin" --task multitarget_translation \
    --source-lang "$2" --target-langs "$3" --optimizer adam --clip-norm 1 --save-dir "$1/training" \
    --no-epoch-checkpoints --log-format simple "${@:4}"
}

train() { # SYSTEM SOURCE TARGETS OPTION...: writes SYSTEM/checkpoint_best.pt
  keep_backup=yes step "$1/training" "$data" -- run_training "$@"
  step "$1/checkpoint_best.pt" "$1/training" -- cp "$1/training/checkpoint_best.pt" "$1"
}

# Luong et al. (2015) halve the learning rate after each epoch of the second half.
print_annealing_options() { # EPOCHS
  echo --max-epoch "$1" --force-anneal $(($1 / 2 + 1)) --lr-shrink 0.5
}

run_generation() { # OUTPUT CHECKPOINT SOURCE TARGET OPTION...
  local pieces=() # The references are whole words.
  [[ ! -f $data/sentencepiece.$4.model ]] || pieces=(--post-process sentencepiece)
  logged "$1.log" fairseq-generate "$data" --user-dir "$plugin" --task multitarget_translation \
    --path "$2" --source-lang "$3" --target-lang "$4" --beam 5 --max-len-a 1.2 --max-len-b 10 \
    --max-tokens 2000 --results-path "$1.raw" ${pieces+"${pieces[@]}"} "${@:5}"
  # fairseq-generate prints the sentences out of order.
  grep -a '^H-' "$1.raw/generate-test.txt" | cut -c 3- | sort -n | cut -f 3 >"$1"
}

translate() { # OUTPUT CHECKPOINT SOURCE TARGET OPTION...: the test set
  step "$1" "$2" "$data" -- run_generation "$@"
}

run_sacrebleu() { # OUTPUT REFERENCE OPTION...
  sacrebleu "$2" --tokenize none --force --format json "${@:3}" >"$1"
}

score() { # SYSTEM CHECKPOINT TARGET: writes SYSTEM/bleu.json for a French source
  translate "$1/test.$3" "$2" fr "$3"
  step "$1/bleu.json" "$1/test.$3" -- run_sacrebleu "$1/bleu.json" "$data/text/test.$3" -i "$1/test.$3"
}

dump() { # SYSTEM CHECKPOINT OPTION...
  local text
  for text in probe test; do
    step "$1/dump-$text" "$2" "$data" -- morph-dump "$2" --data "$data" \
      --input "$data/text/$text.fr" --out "$1/dump-$text" --overwrite "${@:3}"
  done
}

probe() { # SYSTEM LEXICON OPTION...
  local scores=()
  [[ ! -f $1/bleu.json ]] || scores=(--scores "$1/bleu.json")
  step "$1/probe" "$1"/dump-{probe,test} "$2" ${scores[1]+"${scores[1]}"} -- morph-probe run \
    "$1/dump-probe" --test "$1/dump-test" --lexicon "$2" --out "$1/probe" --overwrite \
    ${scores+"${scores[@]}"} "${@:3}"
}
