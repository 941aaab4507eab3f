/** Reads what one document or file says about kubelets and runtimes, without looking at any other. */
import type { Source } from '../../text/source.js';
import { carrierOf } from './carriers/index.js';
import { isInventoryFile } from './carriers/kubespray.js';
import { Embedded } from './embedded.js';
import { Cursor, textAt } from './origin.js';
import type { NodeFile } from './node-file.js';
import type { JointDocument, SourceContents } from './source-contents.js';
import { readDocumentFile, readTextFile } from './recognise-file.js';
import type { NodeDescription } from './node-description.js';

/** Undefined if the source says nothing about a kubelet or a runtime. */
export function readSource(source: Source, value: unknown = source.value): SourceContents | undefined {
  const { file = '', text: content } = source;
  const embedded = new Embedded();
  let documents = [Cursor.of(source, value)];
  let nodeFiles: NodeFile[] = [];
  if (content !== undefined) {
    const text = textAt({ source, path: [] }, content);
    const isVars = isInventoryFile(file) && /kube|_reserved|container_manager|systemd_cgroup/.test(content);
    documents = isVars ? embedded.documents(text) : [];
    if (!isVars) nodeFiles = readTextFile(file, text, embedded);
  }
  let descriptions: NodeDescription[] = [];
  const jointDocuments: JointDocument[] = [];
  for (const document of documents) {
    const carrier = carrierOf(document.value, file);
    nodeFiles = nodeFiles.concat(
      carrier ? (carrier.nodeFiles?.(document, embedded) ?? []) : readDocumentFile(file, document),
    );
    descriptions = descriptions.concat(carrier?.descriptions?.(document, embedded) ?? []);
    if (carrier?.together) jointDocuments.push({ together: carrier.together, document });
  }
  const { unchecked } = embedded;
  return unchecked || descriptions.length + nodeFiles.length + jointDocuments.length > 0
    ? { descriptions, nodeFiles, jointDocuments, unchecked }
    : undefined;
}
