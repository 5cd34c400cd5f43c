"""The sealed network: where a server may still connect, and the stand-in that takes the rest."""
