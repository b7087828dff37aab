// Spends the given seconds of CPU time in gross, below settle.
function gross(x) {
  for (let i = 0; i < 300_000; i++) x = (Math.imul(x, 1103515245) + (x >>> 7)) | 0;
  return x;
}

function settle(seconds) {
  let x = 1;
  while (process.cpuUsage().user < seconds * 1e6) x = gross(x);
  return x;
}

settle(Number(process.argv[2]));
