"""Evaluate a nearly optimal policy on FrozenLake from a more exploring one. Needs the gym extra."""

import gymnasium

import cisexact as cx

lake = cx.from_gymnasium(gymnasium.make("FrozenLake-v1"), target="greedy:0.1", behavior="greedy:0.5")
print(cx.compare(lake, "IS,PDIS,SIS,DR,ON"))
