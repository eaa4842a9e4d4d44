resource "aws_s3_bucket" "study" {
  bucket = var.bucket

  lifecycle {
    prevent_destroy = true
  }
}

resource "aws_s3_bucket_public_access_block" "study" {
  bucket                  = aws_s3_bucket.study.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

# With S3's own keys, an object that is uploaded again in the same way keeps its ETag, and so its results.
resource "aws_s3_bucket_server_side_encryption_configuration" "study" {
  bucket = aws_s3_bucket.study.id

  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm = "AES256"
    }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "study" {
  bucket = aws_s3_bucket.study.id

  rule {
    id     = "abandoned-uploads"
    status = "Enabled"
    filter {}

    abort_incomplete_multipart_upload {
      days_after_initiation = 7
    }
  }
}

data "aws_iam_policy_document" "only_tls" {
  statement {
    effect    = "Deny"
    actions   = ["s3:*"]
    resources = [aws_s3_bucket.study.arn, "${aws_s3_bucket.study.arn}/*"]

    principals {
      type        = "*"
      identifiers = ["*"]
    }

    condition {
      test     = "Bool"
      variable = "aws:SecureTransport"
      values   = ["false"]
    }
  }
}

resource "aws_s3_bucket_policy" "study" {
  bucket     = aws_s3_bucket.study.id
  policy     = data.aws_iam_policy_document.only_tls.json
  depends_on = [aws_s3_bucket_public_access_block.study]
}

output "store" {
  value = "s3://${aws_s3_bucket.study.id}/store"
}
