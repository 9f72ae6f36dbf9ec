trials: 10
cells: 2
