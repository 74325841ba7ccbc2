#!/bin/sh
# The agent of the recorded runs. Slice N creates the file fN, and some slices go wrong in a way of their own.
prompt=$(cat) n=$PLANPROOF_SLICE
[ -z "${UNSTARTABLE-}" ] || exit 127
case $PLANPROOF_ROLE.$n in
auditor.*)
    case $n in 14 | 23) sleep 4 ;; esac
    cited="[{\"path\": \"f$n\", \"line\": 1, \"quote\": \"made\"}]"
    deduction="{\"dimension\": \"accuracy\", \"points\": 2, \"finding\": \"Terse.\", \"fix\": \"Say more.\", \"evidence\": $cited}"
    echo "{\"criteria\": [{\"id\": \"2\", \"met\": true, \"evidence\": $cited}], \"deductions\": [$deduction]}"
    exit
    ;;
builder.1 | *.9) echo wrong >"f$n" && exit ;;
builder.2) echo half >f2 && exit 1 ;;
*.4 | *.5) case $prompt in *"Go on."*) ;; *) echo '{"blocked": "It needs a decision."}' && exit ;; esac ;;
builder.6 | builder.7) rm "old$n" ;;
fixer.6) echo why >note6 ;;
*.8) grep -q new README.md || echo '{"amend": {"files": ["README.md"], "reason": "To mention f8."}}' && echo new >README.md ;;
*.10) echo new >README.md ;;
*.18 | *.24) echo begun >"f$n" && if [ -n "${SLOW-}" ]; then sleep 60; fi ;;
esac
echo made >"f$n"
