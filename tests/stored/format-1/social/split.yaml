valid:
- blocks
test:
- likes
- reports
- replies
