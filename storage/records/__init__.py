"""The frozen records that every package passes around, and their JSON form."""
