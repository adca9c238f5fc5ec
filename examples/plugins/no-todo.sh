#!/bin/sh
# A reviewer plugin: it sends back any change that adds a TODO or a FIXME.
#
#   "plugins": [{"name": "no-todo", "command": ["sh", "no-todo.sh"], "provides": ["reviewer"]}]
#
# The request is one line of JSON, and its "diff" is the story's change. Use a JSON parser for anything more
# than this; here awk cuts the request at each escaped line break, which leaves added lines starting with +.
awk '
	{
		gsub(/\\\\/, "")
		count = split(substr($0, index($0, "\"diff\":\"")), lines, /\\n/)
		for (i = 1; i <= count; i++)
			if (lines[i] ~ /^\+/ && lines[i] !~ /^\+\+\+ / && lines[i] ~ /TODO|FIXME/)
				found++
	}
	END {
		if (found)
			printf "{\"findings\": [{\"severity\": \"blocker\", \"category\": \"todo\", \"message\": \"The change leaves work for later, in %d TODO or FIXME line(s). Do that work now.\"}]}\n", found
		else
			print "{\"findings\": []}"
	}
'
