package exec

func (r *Run) Shards() []Shard { return r.shards }
