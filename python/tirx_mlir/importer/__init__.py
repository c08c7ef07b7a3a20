"""Reading TVM's programs, as live objects or as saved JSON. No TVM pass or analysis is called."""
