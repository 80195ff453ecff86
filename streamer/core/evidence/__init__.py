"""The only owner of bans, holds and the false-ban budget."""
