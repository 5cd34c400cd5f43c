"""AWS's own clients take the stand-in's usual answer in each of their protocols."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adlc.model.request import Request
from adlc.sandbox.network.stand_in import _response
from adlc.sandbox.network.traffic import Traffic
from benches.servers import install
from tests.support import require

FUNCTION = {"FunctionName": "sample", "Layers": ["arn:sample"]}
CALLS = [
    ("sts", "GetCallerIdentity", {}),
    ("ec2", "DescribeInstances", {}),
    ("dynamodb", "ListTables", {}),
    ("lambda", "UpdateFunctionConfiguration", FUNCTION),
    ("s3", "ListBuckets", {}),
    ("s3", "ListObjectsV2", {"Bucket": "sample"}),
    ("s3", "CopyObject", {"Bucket": "sample", "Key": "b", "CopySource": "sample/a"}),
]
CLIENTS = {
    "s3": "3.1199.0",
    "sts": "3.1193.0",
    "ec2": "3.1184.0",
    "dynamodb": "3.1189.0",
    "lambda": "3.1184.0",
}
IN_PYTHON = """
import json, sys, boto3, botocore
for service, action, given in json.loads(sys.argv[2]):
    client = boto3.Session("id", "key", None, "us-east-1").client(service, endpoint_url=sys.argv[1])
    getattr(client, botocore.xform_name(action))(**given)
"""
IN_NODE = """
const [, endpoint, calls] = process.argv, credentials = {accessKeyId: "id", secretAccessKey: "key"};
for (const [service, action, given] of JSON.parse(calls)) {
  const sdk = await import(`@aws-sdk/client-${service}`);
  const name = Object.keys(sdk).find((it) => it.toLowerCase() == `${service}client`);
  const client = new sdk[name]({endpoint, credentials, region: "us-east-1", forcePathStyle: true});
  await client.send(new sdk[`${action}Command`](given));
}
"""


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = tuple((name.lower(), value) for name, value in self.headers.items())
        sent = Request(self.command, "aws.invalid", self.path, headers, body)
        status, headers, data = _response(Traffic((), ()).take(sent)[1])
        self.send_response(status)
        for header in (*headers, ("content-length", len(data))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = answer


@pytest.mark.slow
@pytest.mark.parametrize("language", ["python", "node"])
def test_aws_clients_take_the_usual_answer(language, tmp_path):
    if language == "python":
        folder = install("pypi", "boto3==1.40.0")
        command = [folder / "bin/python", "-c", IN_PYTHON]
    else:
        node = require(shutil.which("node"), "Node.js")
        folder = install("npm", *(f"@aws-sdk/client-{it}@{at}" for it, at in CLIENTS.items()))
        command = [node, "--input-type=module", "-e", IN_NODE]
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command += [f"http://127.0.0.1:{server.server_port}", json.dumps(CALLS)]
        env = {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=120)
        server.shutdown()
    assert done.returncode == 0, done.stderr.decode()
