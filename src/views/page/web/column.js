// Unpacks the lists of numbers that column.c wrote.

/** @param {string} text */
async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const { DecompressionStream } = /** @type {any} */ (window);
  const stream = new Response(bytes).body;
  const inflated = stream && stream.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

/** @param {Uint8Array} bytes */
function readNumbers(bytes) {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) count += 1 - (bytes[at] >> 7);
  const numbers = new Float64Array(count);
  for (let at = 0, index = 0; index < count; index++) {
    let value = 0;
    let scale = 1; // a shift would stop at 32 bits
    for (; bytes[at] > 127; scale *= 128) value += (bytes[at++] - 128) * scale;
    numbers[index] = value + bytes[at++] * scale;
  }
  return numbers;
}

/** @param {string} text */
export async function unpack(text) {
  return readNumbers(await inflate(text));
}

/**
 * Turns a column of steps into their running sums, in place.
 * @param {Float64Array} steps
 */
export function addUpSteps(steps) {
  for (let at = 0, sum = 0; at < steps.length; at++) {
    const half = Math.ceil(steps[at] / 2);
    steps[at] = sum += 2 * half === steps[at] ? half : -half;
  }
  return steps;
}
