# Tags are immutable, so that the image in a manifest stays the image that ran.
resource "aws_ecr_repository" "images" {
  name                 = "cortiflow"
  image_tag_mutability = "IMMUTABLE"

  image_scanning_configuration {
    scan_on_push = true
  }
}

output "image_repository" {
  value = aws_ecr_repository.images.repository_url
}
