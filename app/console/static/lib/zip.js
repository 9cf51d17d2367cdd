// The files in a ZIP, which stays in the browser. The service reads and checks its list of files.

import { post } from "./api.js";

/** Enough for the list of about 40,000 files. */
const TAIL_BYTES = 4 * 2 ** 20;
const HEADER_BYTES = 30;

export async function base64(blob) {
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob.slice());
  });
  return reader.result.replace(/^[^,]*,?/, "");
}

/** Pairs of a name, and a function that unpacks that file. */
export async function filesInZip(zip) {
  const tail = await base64(zip.slice(-TAIL_BYTES));
  const { items } = await post("imports/zip", { size: zip.size, tail });
  return items.map((member) => [member.name, () => unpack(zip, member)]);
}

async function unpack(zip, { name, offset, packed_size, size, deflated }) {
  try {
    // The header ends with the lengths of the two fields that lie between it and the data.
    const header = new DataView(await zip.slice(offset, offset + HEADER_BYTES).arrayBuffer());
    const start = offset + HEADER_BYTES + header.getUint16(26, true) + header.getUint16(28, true);
    let stream = zip.slice(start, start + packed_size).stream();
    if (deflated) stream = stream.pipeThrough(new DecompressionStream("deflate-raw"));
    return new File([await new Response(stream.pipeThrough(atMost(size))).blob()], name);
  } catch {
    throw new Error(`The ZIP is damaged at ${name}. Get it again.`);
  }
}

/** The service has judged the stated size, which a bomb would understate. */
function atMost(left) {
  return new TransformStream({
    transform(chunk, output) {
      if ((left -= chunk.length) < 0) throw new RangeError();
      output.enqueue(chunk);
    },
  });
}
