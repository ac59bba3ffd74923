// Usage: asy -noV -u scale=SCALE asymptote.asy
// Short-lived paths and arrays beside long-lived records.
int scale;
usersetting();

struct Record {
  string name;
  pair[] points;
}

Record[] records = new Record[500 * scale];
real total = 0;
for (int step = 0; step < 2 * records.length; ++step) {
  Record record = new Record;
  record.name = string(step);
  record.points = sequence(new pair(int index) { return (index, step % 7); }, 24);
  records[step % records.length] = record;
  total += point(record.points[0]..record.points[5]..(step % 11, 9), 0.5).x;
}
write(total);
