"""Finding inputs, cutting them into shards, and running those through readers, audit and bundle."""
