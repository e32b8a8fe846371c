"""Works out what to ask a server, and the right answers, from the files that it is handed."""
