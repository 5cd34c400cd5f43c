"""The throw-away engines that a sealed server gets in place of its databases."""
