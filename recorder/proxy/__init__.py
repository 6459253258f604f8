"""The capture proxy, which stands between a browser and the live site and stores each exchange."""
