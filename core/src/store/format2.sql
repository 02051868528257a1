-- Takes a store from format 1 to format 2.

CREATE INDEX forced_releases ON events (occurred_at) WHERE kind = 'claim.force_released';
