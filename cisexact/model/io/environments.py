from cisexact.model.importers.environments import from_gymnasium as from_gymnasium
