# Usage: nix-instantiate --store dummy:// --eval --arg scale SCALE nix.nix
# Short-lived attribute sets beside a long-lived one.
{ scale }:
with builtins;
let
  makeSet = count: makeValue:
    listToAttrs (genList (index: { name = toString index; value = makeValue index; }) count);
  sum = foldl' add 0;
  entries = makeSet (4000 * scale) (index: genList (add index) 4);
  runStep = step: sum (map (list: sum list) (attrValues (makeSet 200 (index: [ step index ]))));
in
sum (map sum (attrValues entries)) + sum (genList runStep (100 * scale)) + length (attrNames entries)
