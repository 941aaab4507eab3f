/** Kubernetes quantities, as apimachinery's ParseQuantity reads them. No floating point is involved. */

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const DECIMAL_SUFFIXES = 'num kMGTPE';
const BINARY_SUFFIXES = ' KMGTPE';
const NANO = 1_000_000_000n;
const LARGEST = (2n ** 63n - 1n) * NANO;
/** Digits past these cannot change a value that is rounded to nine places and capped at 2^63, except by rounding up. */
const PRECISION = 100;

/**
 * The value in billionths, rounded away from zero and capped at 2^63 - 1 units. Undefined if it is no quantity.
 * As upstream, a sign, point or suffix without digits is zero.
 */
export function parseQuantity(text: string): bigint | undefined {
  const match = text === '' ? null : QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary = ' ', decimal = ' ', exponent = '0'] = match;
  const written = (whole + fraction).replace(/^0+/, '');
  if (written === '') return 0n;

  const rest = written.slice(PRECISION);
  const digits = written.slice(0, PRECISION) + (/[1-9]/.test(rest) ? '1' : '0');
  const power = DECIMAL_SUFFIXES.indexOf(decimal) * 3 + Number(exponent) - fraction.length + rest.length - 1;
  const scale = 10n ** BigInt(Math.min(Math.abs(power), 2 * PRECISION));
  const mantissa = BigInt(digits) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary));
  const nanos = power >= 0 ? mantissa * scale : divideUp(mantissa, scale);
  return (nanos < LARGEST ? nanos : LARGEST) * (sign === '-' ? -1n : 1n);
}

/** A quantity in whole units, such as bytes, rounded away from zero like `Quantity.Value()`: `512m` is 1. */
export function parseUnits(text: string): bigint | undefined {
  const nanos = parseQuantity(text);
  if (nanos === undefined) return undefined;
  return nanos < 0n ? -divideUp(-nanos, NANO) : divideUp(nanos, NANO);
}

function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}

/** Exactly, in the largest binary unit that divides it. */
export function formatBytes(bytes: bigint): string {
  const power = [3n, 2n, 1n].find((each) => bytes !== 0n && bytes % 1024n ** each === 0n) ?? 0n;
  return `${bytes / 1024n ** power}${['', 'Ki', 'Mi', 'Gi'][Number(power)] ?? ''}`;
}
