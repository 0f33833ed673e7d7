"""Query languages and indexes that several built-ins share."""
