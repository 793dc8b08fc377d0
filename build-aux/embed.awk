# Writes an OpenCL file, with what it includes in quotes, as a C array of lines.
# usage: awk -v name=ARRAY -v root=SOURCE_DIR -f embed.awk FILE

function embed(path,    line, status, header) {
    if (path in seen) return
    seen[path] = 1
    while ((status = (getline line < path)) > 0) {
        if (line ~ /^#include "/) {
            header = substr(line, 11, length(line) - 11)
            embed(root (header ~ /\// ? "/src/" : "/cl/") header)
        } else {
            gsub(/[\\"?]/, "\\\\&", line)
            print "    \"" line "\\n\","
        }
    }
    if (status < 0) {
        print "embed.awk: cannot read " path > "/dev/stderr"
        exit 1
    }
    close(path)
}

BEGIN {
    print "static const char *" name "[] = {"
    embed(ARGV[1])
    print "};"
}
