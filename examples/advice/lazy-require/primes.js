exports.primes = [2];
for (let n = 3; n < 3e6; n += 2) {
  let divisor = 3;
  while (divisor * divisor <= n && n % divisor) divisor += 2;
  if (divisor * divisor > n) exports.primes.push(n);
}
