-- What lets the workers of a cluster write side by side.

{postgres} SELECT setval('captures_id_seq', value) FROM counters WHERE name = 'capture' AND value > 0;
