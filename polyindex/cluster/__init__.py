"""Shards that Dask workers hold open, each on its own disk.

`shards.RemoteShards` is what an `Index` asks. It finds the workers through the scheduler, and from then on
talks to them directly (`talking` at this end, `answering` at theirs), since a Dask task would take longer
than the search. `holding` is what a worker keeps open, and `choosing` decides which answers for a shard.
"""
