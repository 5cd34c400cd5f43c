# The image's entry point. The project is read-only, so a test's findings and reports go to
# /reports. Options that are typed come later, and win.
if [ "$1" = test ]; then
    shift
    set -- test --findings=/reports/findings --json=/reports/adlc.json --junit=/reports/adlc.xml \
        --sarif=/reports/adlc.sarif --html=/reports/adlc.html "$@"
fi
exec adlc "$@"
