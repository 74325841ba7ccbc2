#!/bin/sh
# A scripted agent: agent.sh FOLDER. It keeps its prompt in FOLDER/calls, and runs its script from FOLDER/steps.
key="$PLANPROOF_ROLE.$PLANPROOF_SLICE"
echo "$key" >>"$1/order"
turn=$(grep -cxF "$key" "$1/order")
cat >"$1/calls/$key.$turn"
for step in "$1/steps/$key/$turn" "$1/steps/$key/last"; do
    [ -f "$step" ] && exec sh "$step"
done
echo "Done."
