formatVersion: 1
precedent: 0.1.0
cedar: 4.15.0
command: generate
seed: 3
runs: 2
earlierTests: 0
